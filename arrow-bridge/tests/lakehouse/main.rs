//! Target schemas and size caps.

mod unity;
