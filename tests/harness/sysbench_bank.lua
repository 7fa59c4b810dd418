-- One transaction of the bank in sysbench.py. The ledger's key is drawn last, under the three row locks.

sysbench.cmdline.options = {scale = {"Branches, each with 10 tellers and 100,000 accounts", 1}}

function thread_init()
  session = sysbench.sql.driver():connect()
end

function event()
  local scale, pick = sysbench.opt.scale, sysbench.rand.uniform
  local aid, tid, bid = pick(1, scale * 100000), pick(1, scale * 10), pick(1, scale)
  -- Never 0: MySQL does not log an update that changes nothing.
  local delta = pick(1, 5000) * (pick(0, 1) * 2 - 1)
  local add = "UPDATE %s SET balance = balance + %d WHERE %s = %d"
  session:query("BEGIN")
  session:query(add:format("accounts", delta, "aid", aid))
  session:query(add:format("tellers", delta, "tid", tid))
  session:query(add:format("branches", delta, "bid", bid))
  session:query(("INSERT INTO history VALUES (NULL, %d, %d, %d, %d, now(6))"):format(aid, tid, bid, delta))
  session:query("COMMIT")
end
