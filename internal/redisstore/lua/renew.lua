if isSpent or stage and not mine then return {NOT_OWNER, now} end
if not stage then
  -- Redis has lost the claim. Putting it back keeps a retry from running beside this run.
  hold(1, now, now + timeout, '', true)
elseif running then
  holdAgain(number(top + DEADLINE, 6))
end
return {DONE, now}
