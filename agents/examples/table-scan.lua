-- One event reads every row of a table in the storage engine --engine.
sysbench.cmdline.options = {
  engine = {"Storage engine", "MyISAM"},
  table_size = {"Rows in the table", 10000},
}

local function name()
  return "scan_" .. sysbench.opt.engine:lower()
end

function prepare()
  local connection = sysbench.sql.driver():connect()
  connection:query(("CREATE TABLE %s (id INT, note VARCHAR(100)) ENGINE=%s"):format(name(), sysbench.opt.engine))
  connection:query(("INSERT INTO %s SELECT seq, MD5(seq) FROM seq_1_to_%d"):format(name(), sysbench.opt.table_size))
  connection:query("FLUSH TABLES " .. name())
end

function cleanup()
  sysbench.sql.driver():connect():query("DROP TABLE IF EXISTS " .. name())
end

function thread_init()
  connection = sysbench.sql.driver():connect()
end

-- The subquery scans the table once for each of five rows. In MariaDB 10.11, MyISAM then makes two
-- read calls for each row past the first 128 kB (read_buffer_size). Aria reads from its page cache.
function event()
  connection:query(("SELECT SUM((SELECT COUNT(*) FROM %s b WHERE b.id + 0 > a.seq)) FROM seq_1_to_5 a"):format(name()))
end
