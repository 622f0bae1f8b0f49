"""Benchmarks. Each starts a real server and drives it through the public contract; run them on an idle machine."""
