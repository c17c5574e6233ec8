-- Reserves the key for a new incarnation. ARGV: incarnation, 'propose', 'withdraw' or 'forbid', the ms until it lapses.
-- Ids only rise, even past a lapsed proposal, whose owner may have committed on another node.
-- A proposal with no time to lapse cannot be committed. 'forbid' leaves such a one even where it has not come yet.
local wanted, action = ARGV[1], ARGV[2]

local function record(lapses_at)
  local left = call('PTTL', key)
  proposal, lapses = wanted, lapses_at
  write('proposal', proposal, 'lapses', lapses)
  if left ~= -1 then call('PEXPIRE', key, math.max(left, 60000)) end
end

local outranks = not is_live() and wanted > (id or '') and wanted > (proposal or '')
if action == 'propose' then
  if outranks and now >= lapses then record(now + ARGV[3]) end
elseif proposal == wanted or (action == 'forbid' and outranks) then
  record(0)
end
return copy(0)
