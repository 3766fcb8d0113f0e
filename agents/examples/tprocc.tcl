# One timed TPROC-C run, with the number of virtual users that the agent asks for.
dbset db pg
dbset bm TPC-C
diset connection pg_host localhost
diset connection pg_port [expr {[info exists ::env(DB_PORT)] ? $::env(DB_PORT) : 5432}]
# The schema's size. HammerDB prints it, and so it is recorded with the run.
diset tpcc pg_count_ware $::env(WAREHOUSES)
diset tpcc pg_user tpcc
diset tpcc pg_pass $::env(DB_PASSWORD)
diset tpcc pg_dbase tpcc
# The monitor reads the transaction count as this user.
diset tpcc pg_superuser tpcc
diset tpcc pg_superuserpass $::env(DB_PASSWORD)
diset tpcc pg_defaultdbase tpcc
diset tpcc pg_driver timed
diset tpcc pg_rampup 2
diset tpcc pg_duration 5
diset tpcc pg_timeprofile true
loadscript
vuset vu $::env(BENCHDASH_THREADS)
vuset logtotemp 1
# The transaction counter gives the run its series.
tcset refreshrate 10
tcset logtotemp 1
tcset timestamps 1
vucreate
tcstart
vurun
tcstop
vudestroy
