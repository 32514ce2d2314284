-- Sends a copy of the request on a connection of its own, where it outlives the caller.
local function send_copy(handle, order)
  local body = handle:body()
  local copy = {}
  for name, value in pairs(handle:headers()) do
    local earlier = copy[name]
    if earlier == nil then
      copy[name] = value
    elseif type(earlier) == "table" then
      table.insert(earlier, value)
    else
      copy[name] = {earlier, value}
    end
  end
  copy["grpc-timeout"] = nil
  copy["x-hapax-step"] = nil
  copy["x-hapax-ticket"] = order.ticket
  copy["x-hapax-replica"] = order.replica

  local stream = handle:streamInfo()
  if NEEDS_DESTINATION then
    copy["x-hapax-destination"] = stream:downstreamLocalAddress()
  end
  local cluster = stream:protocol():sub(1, 6) == "HTTP/1" and HTTP1_CLUSTER or HTTP2_CLUSTER
  handle:httpCall(cluster, copy, body and body:getBytes(0, body:length()),
    {asynchronous = true, timeout_ms = order.timeout_ms, send_xff = false})
end

function envoy_on_request(handle)
  local order = handle:streamInfo():dynamicMetadata():get("hapax")
  if not (order and order.step) then
    handle:headers():remove("x-hapax-step") -- The caller's own, which the next filter must not see.
    return
  end
  if order.step ~= "placeholder" then
    -- After an error Envoy would pass the original on, unrecorded. Without a copy the ticket lapses and the key is freed.
    local sent, failure = pcall(send_copy, handle, order)
    if not sent then
      handle:logErr("hapax: cannot detach: " .. tostring(failure))
    end
  end
  if order.step == "detach-grpc" then
    handle:headers():replace("x-hapax-ticket", order.ticket)
    handle:headers():replace("x-hapax-replica", order.replica or "")
  else
    handle:respond({[":status"] = "502"}, nil)
  end
end
