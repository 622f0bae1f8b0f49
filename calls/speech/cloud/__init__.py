"""Recognition and synthesis at a provider. All waiting is on the event loop, and none in the pool."""
