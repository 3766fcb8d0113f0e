"""What `push` does with many files: choosing them, batching them and summing up."""
