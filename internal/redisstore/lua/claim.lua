-- ARGV[6] lists the stages that the claim may replace. Replies with the entry, unless the key was free, and with 1
-- if it was the first to see a lapsed lease.
if isSpent then return {NOT_OWNER, now} end
if not stage then
  hold(1, now, now + timeout, '', false)
  return {WON, now}
end
-- The reply to this claim was lost, so its request has yet to start.
if mine and running then return {WON, now, holdAgain(now + timeout)} end

local lapsed = 0
if stage == 'P' and number(top + END, 6) <= now then
  lapsed, stage, value = 1, 'L', sub(value, 1, top - 1) .. 'L' .. sub(value, top + 1)
end

local function matches(from, to)
  return sub(value, top + CONTENT + from - 1, top + CONTENT + to - 1) == sub(ARGV[2], from, to)
end

-- A run without an answer may still be going on in the service until its deadline.
if not mine and string.find(ARGV[6], stage, 1, true) and (matches(1, 32) or matches(33, 48))
  and (stage == 'F' or number(top + DEADLINE, 6) <= now) then
  local attempts = math.min(number(top + ATTEMPTS, 2) + 1, 65535)
  return {WON, now, hold(attempts, number(top + CREATED, 6), now + timeout, sub(value, top), false), lapsed}
end

if lapsed == 1 then save(number(top + EXPIRES, 6), true, sub(value, top)) end
return {LOST, now, value, lapsed}
