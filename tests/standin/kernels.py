RawKernel = None
