//! The methods of str, bytes, bytearray and memoryview.
