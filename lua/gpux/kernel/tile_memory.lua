-- Loading matrix tiles from arrays, and storing them there.
local builder = require "gpux.kernel.builder"
local check = require "gpux.base.check"
local memory = require "gpux.kernel.memory"
local operand = require "gpux.kernel.operand"
local tables = require "gpux.base.tables"
local tiles = require "gpux.kernel.tiles"
local types = require "gpux.kernel.types"

local LINES, line_length, each_block = tiles.LINES, tiles.line_length, tiles.each_block

---@class gpux.Builder
local K = builder.methods

---@alias gpux.TileShape { rows: integer, columns: integer, stride: gpux.Operand?, order: "row"|"column"? }

---Where a matrix lies, seen from the tile's lines.
---@class gpux.TileSource
---@field array gpux.Pointer
---@field start gpux.Operand
---@field stride gpux.Operand
---@field is_along boolean a line's elements are neighbours in memory

---@param tile gpux.Tile
---@param array any
---@param index any
---@param shape table
---@return gpux.TileSource
local function source_of(tile, array, index, shape)
  local order = shape.order or "row"
  if order ~= "row" and order ~= "column" then
    check.wrong("a tile's order", order, '"row" or "column"')
  end
  local stride = shape.stride or order == "row" and tile.columns or tile.rows
  return { array = array, start = index, stride = stride, is_along = (order == "row") == (tile.role ~= "b") }
end

---The index of an element. The lane's part comes first, so that all blocks share its arithmetic.
---@param from gpux.TileSource
---@param lane_line gpux.Operand
---@param lane_along gpux.Operand
---@param line integer
---@param along integer
---@return gpux.Value
local function index_of(from, lane_line, lane_along, line, along)
  if not from.is_along then
    lane_line, lane_along, line, along = lane_along, lane_line, along, line
  end
  return lane_line * from.stride + lane_along + from.start + line * from.stride + along
end

---@param tile gpux.Tile
---@param from gpux.TileSource
---@param i integer
---@param j integer
---@param element integer of those that the lane holds
---@return gpux.Value
local function index_in_block(tile, from, i, j, element)
  local lane, length = tile.k.lane, line_length(tile)
  return index_of(from, lane >> 2 & 7, (lane & 3) * (length // 4), i * LINES, j * length + element)
end

---Loads the blocks (i, j) to (i + height - 1, j + 1) with one ldmatrix.
---@param tile gpux.Tile
---@param from gpux.TileSource
---@param i integer
---@param j integer
---@param height integer
local function load_matrices(tile, from, i, j, height)
  local writer, lane, length = builder.writer(tile.k), tile.k.lane, line_length(tile)
  local line, along, registers = (lane >> 3 & height - 1) * LINES, (lane >> 2 + height & 1) * length, {}
  if from.is_along then
    line = line + (lane & 7)
  else
    along = along + (lane & 7)
  end
  for n = 0, 2 * height - 1 do
    registers[n + 1] = operand.new(writer, types.u32, writer:register(types.u32))
    tile.blocks[i + n % height][j + n // height] = { registers[n + 1] }
  end
  local address = memory.address(memory.pointee_of(from.array), index_of(from, line, along, i * LINES, j * length))
  writer:emit(
    "ldmatrix.sync.aligned.m8n8.x%d%s.shared.b16 %s, %s",
    2 * height,
    from.is_along and "" or ".trans",
    tiles.braced(writer, registers),
    address
  )
end

---One register of a factor, by ordinary loads.
---@param tile gpux.Tile
---@param from gpux.TileSource
---@param i integer
---@param j integer
---@return gpux.Value
local function load_word(tile, from, i, j)
  local writer, p = builder.writer(tile.k), memory.pointee_of(from.array)
  local size, word = from.is_along and 4 or p.element.size, nil
  for element = 0, 4 // size - 1 do
    local address = operand.raw(memory.address(p, index_in_block(tile, from, i, j, element)))
    local part =
      operand.instruction(writer, types.u32, ("ld.%s.u%d"):format(p.space, 8 * size), types.u32, { address }, true)
    word = word and word + (part << 8 * size * element) or part
  end
  return assert(word)
end

---@param tile gpux.Tile
---@param from gpux.TileSource
local function load_factor(tile, from)
  local p = memory.pointee_of(from.array)
  local has_ldmatrix = p.space == "shared" and (from.is_along or p.element.size == 2)
  each_block(tile, function(i, j)
    if not has_ldmatrix then
      tile.blocks[i][j] = { load_word(tile, from, i, j) }
    elseif not tile.blocks[i][j] then
      load_matrices(tile, from, i, j, tile.blocks[i + 1] and 2 or 1)
    end
  end)
end

---Loads the matrix that starts at `array[index]`. Factors in an f32 array count as tf32.
---@param role "a"|"b"|"sum"
---@param array gpux.Pointer
---@param index gpux.Operand
---@param shape gpux.TileShape
---@return gpux.Tile
function K:load_tile(role, array, index, shape)
  check.fields("k:load_tile", check.type("a tile's shape", shape, "table"), { "rows", "columns", "stride", "order" })
  local tile = tiles.new(self, role, memory.pointee_of(array).element.name, shape.rows, shape.columns)
  local from = source_of(tile, array, index, shape)
  if role ~= "sum" then
    load_factor(tile, from)
    return tile
  end
  each_block(tile, function(i, j)
    tile.blocks[i][j] = tables.map({ 0, 1 }, function(element)
      return self:var(tile.type, array[index_in_block(tile, from, i, j, element)])
    end)
  end)
  return tile
end

---Stores a tile of sums from `array[index]` on, converted to the array's type.
---@param array gpux.Pointer
---@param index gpux.Operand
---@param tile gpux.Tile
---@param layout? { stride: gpux.Operand?, order: "row"|"column"? }
function K:store_tile(array, index, tile, layout)
  check.fields("k:store_tile", check.type("a tile's layout", layout or {}, "table"), { "stride", "order" })
  local to, element =
    source_of(tiles.checked(tile, "sum"), array, index, layout or {}), memory.pointee_of(array).element
  each_block(tile, function(i, j)
    local first, second = tile.blocks[i][j][1]:to(element.name), tile.blocks[i][j][2]:to(element.name)
    if to.is_along then
      self:store_vector(array, index_in_block(tile, to, i, j, 0), first, second)
    else
      array[index_in_block(tile, to, i, j, 0)], array[index_in_block(tile, to, i, j, 1)] = first, second
    end
  end)
end
