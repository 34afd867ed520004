"""From a call to the code that differentiates it: native, NumPy or general, loaded or newly compiled."""
