-- gpux.matrix and gpux.graph: either from a Matrix Market file or an edge list.
local Lines = require "gpux.data.lines"
local check = require "gpux.base.check"
local data_file = require "gpux.data.file"
local edge_list = require "gpux.data.edge_list"
local matrix_market = require "gpux.data.matrix_market"
local source = require "gpux.data.source"

local sparse = {}

---@param path string|gpux.File
---@return gpux.SparseMatrix
function sparse.matrix(path)
  source.check_path("matrix", path)
  local _ <close> = data_file.name_if_out_of_memory(path)
  local lines = Lines.open(path)
  if matrix_market.recognises(lines) then
    return matrix_market.read(lines, false, false)
  end
  return (edge_list.read(lines, false, false))
end

---@class gpux.SparseGraph The lists count from 1, and the nodes in them from 0
---@field nodes integer
---@field starts integer[] where each node's edges begin, and where the last one's end
---@field edges integer[] the node that each leads to
---@field ids integer[] each node's number in the file

---@param path string|gpux.File
---@param options? { undirected: boolean? }
---@return gpux.SparseGraph
function sparse.graph(path, options)
  source.check_path("graph", path)
  options = options or {}
  check.fields("gpux.graph", options, { "undirected" })
  local is_undirected = check.type("undirected", options.undirected or false, "boolean")
  local _ <close> = data_file.name_if_out_of_memory(path)
  local lines, ids = Lines.open(path), {}
  local matrix
  if matrix_market.recognises(lines) then
    matrix = matrix_market.read(lines, true, is_undirected)
    for node = 1, matrix.height do
      ids[node] = node
    end
  else
    matrix, ids = edge_list.read(lines, true, is_undirected)
  end
  return { nodes = matrix.height, starts = matrix.starts, edges = matrix.columns, ids = ids }
end

return sparse
