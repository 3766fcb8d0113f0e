"""What the costs that can lead a finding are, in plain words."""

_MEANINGS = {
    "db_read_calls": "read system calls",
    "db_write_calls": "write system calls",
    "db_syscalls": "system calls",
    "db_cycles": "CPU cycles",
    "db_instructions": "instructions",
    "db_dtlb_misses": "data TLB misses",
    "db_itlb_misses": "instruction TLB misses",
    "cpu_user_us": "the machine's user CPU time",
    "cpu_system_us": "the machine's kernel CPU time",
    "iowait_us": "the machine's waiting for disks",
    "db.innodb_data_fsyncs": "InnoDB's fsyncs",
    "db.innodb_buffer_pool_reads": "pages read into the buffer pool",
    "db.innodb_row_lock_waits": "waits for row locks",
    "db.handler_read_rnd_next": "rows read in table scans",
    "db.blks_read": "blocks read into shared buffers",
    "db.wal_sync": "flushes of the WAL",
    "db.wal_bytes": "WAL written",
    "db.temp_bytes": "temporary files written",
    "db.wait.wal_write_lock_us": "waiting for the WAL write lock",
    "db.wait.wal_io_us": "waiting for WAL I/O",
    "db.wait.data_io_us": "waiting for data files",
    "db.wait.replica_us": "waiting for a replica",
    "db.wait.lock_us": "waiting for locks",
    "db.wait.lwlock_us": "waiting for lightweight locks",
    "db.wait.commit_us": "waiting to commit",
}


def cost_name(metric: str) -> str:
    meaning = _MEANINGS.get(metric.removesuffix("_per_op"))
    return f"{meaning} ({metric})" if meaning else metric
