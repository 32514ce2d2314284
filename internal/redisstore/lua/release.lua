-- ARGV: owner, how long it stays spent, the most tokens to keep.
if isSpent or mine and not running then return {REPEATED, now} end

spent = sub(spent .. owner .. time(now + ARGV[2]), -ARGV[3] * TOKEN_SIZE)
spentUntil = max(spentUntil, now + ARGV[2])

local kept = mine and below or stage and top
if kept and kept + CONTENT <= #value and number(kept + EXPIRES, 6) > now then
  save(number(kept + EXPIRES, 6), true, sub(value, kept))
else
  save(0, true, '')
end
return {DONE, now}
