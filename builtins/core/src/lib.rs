//! The builtin functions, and the methods of objects, types, descriptors and exceptions.
