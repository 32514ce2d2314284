-- Starts every script: reads the entry at KEYS[1] on behalf of the owner in ARGV[1].
-- The layout is in docs/storage.md. Only plain Lua is used, as the embedded store has no struct or bit library.
local DONE, WON, LOST, REPEATED, NOT_OWNER, UNREADABLE = 0, 1, 2, 3, 4, 5
local MAGIC, TOKEN_SIZE = 'hx\1', 18
local OWNER, ATTEMPTS, CREATED, END, DEADLINE, EXPIRES, LENGTH, CONTENT = 1, 13, 15, 21, 27, 33, 39, 43
local sub, byte, char, max = string.sub, string.byte, string.char, math.max

local key, owner = KEYS[1], ARGV[1]
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local value = redis.pcall('GET', key)

local function number(at, width)
  local n = 0
  for i = at, at + width - 1 do n = n * 256 + byte(value, i) end
  return n
end

-- Splits the low three bytes off n, which need not be whole.
local function low(n)
  n = n - n % 1
  local c = n % 256
  local b = (n - c) / 256 % 256
  return (n - n % 65536) / 65536 % 256, b, c
end

local function time(ms)
  local a, b, c = low(ms / 16777216)
  return char(a, b, c, low(ms))
end

local function head(stage, attempts, created, ends, deadline, expires, length)
  local _, high, rest = low(attempts)
  return stage .. owner .. char(high, rest) .. time(created) .. time(ends) .. time(deadline) .. time(expires)
    .. char((length - length % 16777216) / 16777216, low(length))
end

-- top and below are where the current frame and the one that it replaced begin. stage is nil if the key is free.
local spent, spentUntil, isSpent, stage, top, below = '', 0, false, nil, nil, nil
if type(value) == 'table' then
  if not string.find(value.err, 'WRONGTYPE') then return value end
  return {UNREADABLE, now}
elseif value then
  top = 5 + (byte(value, 4) or 0) * TOKEN_SIZE
  if sub(value, 1, 3) ~= MAGIC or #value < max(5, top - 1) then return {UNREADABLE, now, sub(value, 1, 4)} end
  for at = 5, top - 1, TOKEN_SIZE do
    local ends = number(at + 12, 6)
    if ends > now then
      spent, spentUntil = spent .. sub(value, at, at + TOKEN_SIZE - 1), max(spentUntil, ends)
      isSpent = isSpent or sub(value, at, at + 11) == owner
    end
  end
  if top <= #value then
    stage = sub(value, top, top)
    below = top + CONTENT <= #value and top + CONTENT + number(top + LENGTH, 4)
    if not below or below > #value + 1 or not string.find('PLCFU', stage, 1, true) then
      return {UNREADABLE, now, MAGIC}
    end
    -- Spent tokens can keep a key in Redis past its record's expiry.
    if top > 5 and number(top + EXPIRES, 6) <= now then stage = nil end
  end
end
local mine = stage and sub(value, top + OWNER, top + OWNER + 11) == owner
local running = stage == 'P' or stage == 'L'

-- A full Redis refuses a script's first write if it may add data, but never a later one. So a run that has begun
-- can insist, by a write that adds nothing.
local function write(entry, ttl, insist)
  if insist then
    if not redis.pcall('SET', key, entry, 'PX', ttl).err then return entry end
    redis.call('PEXPIRE', key, ttl)
  end
  redis.call('SET', key, entry, 'PX', ttl)
  return entry
end

-- Lua copies and hashes every string that it makes, so the parts are joined only once.
local function save(expires, insist, first, second, third)
  local entry = MAGIC .. char(#spent / TOKEN_SIZE) .. spent .. first .. (second or '') .. (third or '')
  return write(entry, max(expires, spentUntil) - now, insist)
end
