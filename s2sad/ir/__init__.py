"""The intermediate representation: kinds, statements, and how to build and walk them."""
