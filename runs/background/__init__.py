"""Work done outside a request: claiming, heartbeat, retries and recovery."""
