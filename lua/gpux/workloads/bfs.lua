local kit = require "gpux.workload_kit"

local UNSEEN = -1

-- Two kernels a level, so that no thread reads what another writes in the same launch: the work
-- done is then the same on every machine.
local signature = { "n:i32", "level:i32", "starts:i32*", "edges:i32*", "levels:i32*", "reached:i32*" }
local expand = kit.kernel("bfs_expand", signature, function(k, n, level, starts, edges, levels, reached)
  local node = kit.global_id(k)
  k:when(node:ge(n), function()
    k:exit()
  end)
  k:when(levels[node]:eq(level), function()
    k:range(starts[node], starts[node + 1], function(edge)
      local neighbour = edges[edge]
      k:when(levels[neighbour]:eq(UNSEEN), function()
        reached[neighbour] = level + 1
      end)
    end)
  end)
end)

signature = { "n:i32", "level:i32", "levels:i32*", "reached:i32*", "deepest:i32*" }
local advance = kit.kernel("bfs_advance", signature, function(k, n, level, levels, reached, deepest)
  local node = kit.global_id(k)
  k:when(node:lt(n), function()
    k:when(reached[node]:eq(level), function()
      levels[node], deepest[0] = level, level
    end)
  end)
end)

---@param starts integer[]
---@param edges integer[]
---@return table<integer, integer>
local function search_on_host(starts, edges)
  local levels, queue = { [0] = 0 }, { 0 }
  for _, node in ipairs(queue) do
    for edge = starts[node + 1] + 1, starts[node + 2] do
      if not levels[edges[edge]] then
        levels[edges[edge]], queue[#queue + 1] = levels[node] + 1, edges[edge]
      end
    end
  end
  return levels
end

return kit.workload {
  name = "bfs",
  description = "breadth-first search of a random graph of n nodes, two launches a level",
  params = { n = 1 << 16, block = 256, most_edges = 12 },
  run = function(gpu, p)
    local random, starts, edges = kit.random(3), { 0 }, {}
    for node = 0, p.n - 1 do
      for _ = 0, random(p.most_edges) do
        edges[#edges + 1] = random(p.n)
      end
      starts[node + 2] = #edges
    end
    local device_starts, device_edges = gpu:array("i32", starts), gpu:array("i32", edges)
    local levels, reached, deepest = gpu:array("i32", p.n, UNSEEN), gpu:array("i32", p.n), gpu:array("i32", 1)
    levels:set(0, 0)

    local grid, level = kit.blocks(p.n, p.block), 0
    while deepest:get(0) == level do
      gpu:launch(
        expand,
        { grid = grid, block = p.block, args = { p.n, level, device_starts, device_edges, levels, reached } }
      )
      level = level + 1
      gpu:launch(advance, { grid = grid, block = p.block, args = { p.n, level, levels, reached, deepest } })
    end

    local expected = search_on_host(starts, edges)
    kit.verify("bfs", levels, function(node)
      return expected[node] or UNSEEN
    end)
    return { levels = level }
  end,
}
