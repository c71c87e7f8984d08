"""Code that runs inside the project's own interpreter, where it is named `selfmend_probe`.

It must work on Python 3.8 with only the standard library, so it imports nothing of selfmend's.
"""
