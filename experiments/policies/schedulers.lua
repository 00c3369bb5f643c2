-- The built-in warp schedulers, written again in Lua as starting points for your own. Each gives
-- exactly the cycles of its namesake.
local gpux = require "gpux"

---@param ready table[]
---@param warp table?
---@return boolean
local function is_among(ready, warp)
  for i = 1, #ready do
    if ready[i] == warp then
      return true
    end
  end
  return false
end

---The first of the ready warps that is younger than an id, if any.
---@param ready table[]
---@param id integer
---@return table?
local function after(ready, id)
  local low, high = 1, #ready + 1 -- ids rise along the list
  while low < high do
    local middle = (low + high) // 2
    if ready[middle].id > id then
      high = middle
    else
      low = middle + 1
    end
  end
  return ready[low]
end

local schedulers = {}

schedulers.oldest_first = gpux.scheduler {
  name = "lua_oldest_first",
  pick = function(_, ready)
    return ready[1]
  end,
}

schedulers.greedy = gpux.scheduler {
  name = "lua_greedy",
  pick = function(self, ready)
    self.last = is_among(ready, self.last) and self.last or ready[1]
    return self.last
  end,
}

schedulers.greedy_youngest = gpux.scheduler {
  name = "lua_greedy_youngest",
  pick = function(self, ready)
    self.last = is_among(ready, self.last) and self.last or ready[#ready]
    return self.last
  end,
}

-- The last warp unless it has yielded, or else the youngest of the oldest block, where those
-- that have yielded come last.
schedulers.yielding = gpux.scheduler {
  name = "lua_yielding",
  pick = function(self, ready)
    if not is_among(ready, self.last) or self.last.yielded then
      local youngest, unyielding
      for _, warp in ipairs(ready) do
        if warp.id - warp.index ~= ready[1].id - ready[1].index then -- blocks of two launches may share a number
          break
        end
        youngest, unyielding = warp, not warp.yielded and warp or unyielding
      end
      self.last = unyielding or youngest
    end
    return self.last
  end,
}

schedulers.round_robin = gpux.scheduler {
  name = "lua_round_robin",
  pick = function(self, ready)
    local warp = after(ready, self.last_id or 0) or ready[1]
    self.last_id = warp.id
    return warp
  end,
}

-- Greedy among the oldest `limit` warps, not counting those at a barrier or past their exit.
schedulers.warp_limiting = gpux.scheduler {
  name = "lua_warp_limiting",
  params = { limit = 4 },
  pick = function(self, ready)
    local left, youngest_id = self.params.limit, 0
    for _, warp in ipairs(self.resident) do
      local state = warp.state
      left, youngest_id = (state == "active" or state == "memory") and left - 1 or left, warp.id
      if left == 0 then
        break
      end
    end
    if ready[1].id > youngest_id then
      return nil, math.huge -- nothing changes until another warp is ready
    end
    self.last = is_among(ready, self.last) and self.last.id <= youngest_id and self.last or ready[1]
    return self.last
  end,
}

-- One group of `group` warps leads until none of them is active.
schedulers.two_level = gpux.scheduler {
  name = "lua_two_level",
  params = { group = 4 },
  start = function(self)
    self.first, self.last_id = 1, 0 -- the leading group's first place in self.resident
  end,
  pick = function(self, ready)
    local resident, size, leads = self.resident, self.params.group, false
    for i = self.first, math.min(self.first + size - 1, #resident) do
      leads = leads or resident[i].state == "active"
    end
    local warp, first = resident[self.first] and after(ready, resident[self.first].id - 1) or ready[1], 1
    while resident[first + size] and resident[first + size].id <= warp.id do
      first = first + size
    end
    self.first = leads and self.first or first
    local following, beyond = after(ready, self.last_id), resident[first + size]
    if following and following.id >= resident[first].id and not (beyond and following.id >= beyond.id) then
      warp = following
    end
    self.last_id = warp.id
    return warp
  end,
}

return schedulers
