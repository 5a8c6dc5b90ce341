"""What runs inside the sandbox.

It needs only the standard library. Imports are relative, because there the runtime is loaded under another name:
a user's bundle may have its own `judges` folder.
"""
