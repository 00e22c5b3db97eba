#!lua
-- Compare-and-set of one shard. The line above makes a full Redis refuse the script before its first write.
-- KEYS: the shard's state, then the key of each write.
-- ARGV: the old token, the new token, then for each write its command, its number of arguments, and those.
if redis.call('HGET', KEYS[1], 'token') ~= ARGV[1] then
  return 0
end
local SLICE = 2000 -- even, and within what unpack can take
local at = 3
for write = 2, #KEYS do
  local command, last = ARGV[at], at + 1 + tonumber(ARGV[at + 1])
  for first = at + 2, last, SLICE do
    redis.call(command, KEYS[write], unpack(ARGV, first, math.min(first + SLICE - 1, last)))
  end
  at = last + 1
end
redis.call('HSET', KEYS[1], 'token', ARGV[2])
return 1
