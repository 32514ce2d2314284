-- ARGV: owner, content, stage, ttl, timeout. A run that did not complete gets the entry back, for failed_events.
local ending, ttl = ARGV[3], ARGV[4]
if isSpent or stage and not mine then return {NOT_OWNER, now} end
-- The only ending that can be replaced is an unknown one, by an answer.
if stage and not running and (stage ~= 'U' or ending == 'U') then return {REPEATED, now} end

local attempts, created, deadline = 1, now, now + ARGV[5]
if stage then
  attempts, created, deadline = number(top + ATTEMPTS, 2), number(top + CREATED, 6), number(top + DEADLINE, 6)
end
local expires = (ending == 'U' and max(deadline, now) or now) + ttl
local entry = save(expires, true, head(ending, attempts, created, now, deadline, expires, #ARGV[2]), ARGV[2])
return {DONE, now, ending ~= 'C' and entry or nil}
