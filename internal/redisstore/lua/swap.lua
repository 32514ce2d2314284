-- Replaces the entry in ARGV[2] with the one in ARGV[3], to expire at ARGV[4]. People's changes are made this way.
if value == ARGV[3] then return {REPEATED, now} end
if value ~= ARGV[2] then return {LOST, now} end
write(ARGV[3], max(ARGV[4] - now, 1), true)
return {DONE, now}
