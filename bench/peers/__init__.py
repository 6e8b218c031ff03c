"""Our jobs as other libraries do them."""
