from s2sad.fusion.storage import NotNative as NotNative
