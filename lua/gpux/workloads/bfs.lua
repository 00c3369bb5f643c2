local check = require "gpux.base.check"
local kit = require "gpux.workloads.common"
local sparse = require "gpux.data.sparse"
local tables = require "gpux.base.tables"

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
---@param source integer
---@return table<integer, integer> levels
---@return integer reached
local function search_on_host(starts, edges, source)
  local levels, queue = { [source] = 0 }, { source }
  for _, node in ipairs(queue) do
    for edge = starts[node + 1] + 1, starts[node + 2] do
      if not levels[edges[edge]] then
        levels[edges[edge]], queue[#queue + 1] = levels[node] + 1, edges[edge]
      end
    end
  end
  return levels, #queue
end

---@param p table
---@return gpux.SparseGraph
local function random_graph(p)
  if p.undirected then
    check.fail "bfs parameter undirected is for a graph from a file"
  end
  kit.product("bfs: n x most_edges", p.n, p.most_edges)
  local random, starts, edges, ids = kit.random(3), { 0 }, {}, {}
  for node = 0, p.n - 1 do
    for _ = 0, random(p.most_edges) do
      edges[#edges + 1] = random(p.n)
    end
    starts[node + 2], ids[node + 1] = #edges, node
  end
  return { nodes = p.n, starts = starts, edges = edges, ids = ids }
end

---@param graph gpux.SparseGraph
---@param id any as the file numbers it, or "first" for the first node that has an edge out
---@return integer node
local function source_in(graph, id)
  if id ~= "first" then
    local expected = ('"first" or one of the graph\'s nodes, which go from %d to %d'):format(
      graph.ids[1],
      graph.ids[#graph.ids]
    )
    return (tables.find(graph.ids, id) or check.wrong("bfs parameter source", id, expected)) - 1
  end
  for node = 0, graph.nodes - 1 do
    if graph.starts[node + 2] > 0 then
      return node
    end
  end
  return 0
end

return kit.workload {
  name = "bfs",
  description = "breadth-first search of a graph file or of n random nodes, two launches a level",
  params = { n = 1 << 16, block = 256, most_edges = 12, graph = "random", source = "first", undirected = false },
  unused = function(p)
    return p.graph ~= "random" and { "n", "most_edges" } or {}
  end,
  run = function(gpu, p)
    local is_random = p.graph == "random"
    local graph = is_random and random_graph(p) or sparse.graph(p.graph, { undirected = p.undirected })
    if graph.nodes == 0 then
      check.fail("%s has no nodes", p.graph)
    end
    local n, starts, edges, source = graph.nodes, graph.starts, graph.edges, source_in(graph, p.source)
    local device_starts, device_edges = gpu:array("i32", starts), gpu:array("i32", edges)
    local levels, reached, deepest = gpu:array("i32", n, UNSEEN), gpu:array("i32", n), gpu:array("i32", 1)
    levels:set(source, 0)

    local grid, level = kit.blocks(n, p.block), 0
    while deepest:get(0) == level do
      gpu:launch(
        expand,
        { grid = grid, block = p.block, args = { n, level, device_starts, device_edges, levels, reached } }
      )
      level = level + 1
      gpu:launch(advance, { grid = grid, block = p.block, args = { n, level, levels, reached, deepest } })
    end

    local expected, found = search_on_host(starts, edges, source)
    kit.verify("bfs", levels, function(node)
      return expected[node] or UNSEEN
    end)
    return is_random and { levels = level } or { levels = level, nodes = n, edges = #edges, reached = found }
  end,
}
