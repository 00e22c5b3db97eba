-- Asks for a path in which each # stands for a number below a bound: at random, or each in turn until none is left.

local ffi = require("ffi")
ffi.cdef("int clock_gettime(int clock, long *time);")

local function clock()
  local time = ffi.new("long[2]")
  ffi.C.clock_gettime(1, time)
  return tonumber(time[0]) + tonumber(time[1]) / 1e9
end

function setup(thread)
  only_thread = thread
end

function init(arguments)
  path, bound, in_turn, used, began = arguments[1], tonumber(arguments[2]), arguments[3] == "True", 0, clock()
  math.randomseed(tonumber(arguments[4]))
end

local function number()
  if not in_turn then
    return math.random(bound) - 1
  end
  used = used + 1
  if used == bound then
    took = clock() - began
    wrk.thread:stop()
  end
  return used % bound
end

function request()
  return wrk.format("GET", (path:gsub("#", number)))
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format(
    '{"requests": %d, "seconds": %f, "p50": %f, "p99": %f, "errors": %d}',
    summary.requests,
    only_thread:get("took") or summary.duration / 1e6,
    latency:percentile(50) / 1e3,
    latency:percentile(99) / 1e3,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout
  ))
end
