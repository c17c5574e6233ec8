-- Each key's count, or -1. It checks nothing, so like a message it is only a hint to read.
local counts = {}
for at, key in ipairs(KEYS) do
  local row = redis.pcall('HMGET', key, 'initial', 'size', 'released')
  local initial, size = tonumber(row[1]), tonumber(row[2])
  counts[at] = (row[3] and 0) or (initial and size and initial - size) or -1
end
return counts
