//! Declares the handlers that implement the deprecated `Handler`, which only this crate can do.
//! A new handler goes into its binary.
