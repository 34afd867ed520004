"""What a module for a GPU calls. An emitted module carries parts of these files, so their names must all differ.

Every array is on the device. A scalar is either a host scalar or a device array with no axes that nothing writes.
"""
