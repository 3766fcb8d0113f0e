"""Telling people: channels, and the queue of messages to them."""
