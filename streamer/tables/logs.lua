#!lua flags=no-writes
-- Each item's log, read in one step so that a reader never sees half of a merge.
-- KEYS: the heads, the log. ARGV: the items.
local logs = {}
for row, item in ipairs(ARGV) do
  local head, chunks = redis.call('HGET', KEYS[1], item), {}
  for chunk = 1, head and struct.unpack('<I4', head) or 0 do
    chunks[chunk] = redis.call('HGET', KEYS[2], item .. (chunk - 1))
  end
  logs[row] = table.concat(chunks)
end
return logs
