-- Shared by claim and renew. ARGV: owner, content, lease, timeout, ttl.
local lease, timeout, ttl = ARGV[3], ARGV[4], ARGV[5]

local function hold(attempts, created, deadline, replaced, insist)
  local expires = max(deadline, now + lease) + ttl
  return save(expires, insist, head('P', attempts, created, now + lease, deadline, expires, #ARGV[2]), ARGV[2], replaced)
end

local function holdAgain(deadline)
  return hold(number(top + ATTEMPTS, 2), number(top + CREATED, 6), deadline, sub(value, below), true)
end
