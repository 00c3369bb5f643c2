-- Matrix tiles for the tensor cores. Each 32 lanes hold one between them, laid out as mma.sync has it.
local builder = require "gpux.kernel.builder"
local calls = require "gpux.base.calls"
local check = require "gpux.base.check"
local operand = require "gpux.kernel.operand"
local tables = require "gpux.base.tables"
local types = require "gpux.kernel.types"

---@class gpux.Builder
local K = builder.methods

---A matrix in blocks of eight lines, each 16 bytes of a factor or eight sums. A line is a row, or
---for "b" a column.
---@class gpux.Tile
---@field role "a"|"b"|"sum"
---@field type string
---@field rows integer
---@field columns integer
---@field k gpux.Builder
---@field blocks gpux.Value[][][] by eight lines and by place along them, from 0: registers
local Tile = {}
Tile.__index = Tile
Tile.__name = "tile"

local LINES, LINE_BYTES = 8, 16
local FACTORS = { f16 = "f16", bf16 = "bf16", f32 = "tf32", i8 = "s8", u8 = "u8" }
local SUMS = { f32 = true, i32 = true }

---@param value any
---@param role string
---@return gpux.Tile
local function checked(value, role)
  if getmetatable(value) ~= Tile or value.role ~= role then
    check.wrong("a tile", value, ('one whose role is "%s"'):format(role))
  end
  return value
end

---@param tile gpux.Tile
---@return integer elements of a block's line
local function line_length(tile)
  return tile.role == "sum" and LINES or LINE_BYTES // types.named(tile.type).size
end

---@param k gpux.Builder
---@param role any
---@param type_name string
---@param rows any
---@param columns any
---@return gpux.Tile tile with no registers yet
local function new_tile(k, role, type_name, rows, columns)
  if role ~= "a" and role ~= "b" and role ~= "sum" then
    check.wrong("a tile's role", role, '"a", "b" or "sum"')
  elseif not (role == "sum" and SUMS or FACTORS)[type_name] then
    check.wrong(
      ('the type of a "%s" tile'):format(role),
      type_name,
      table.concat(tables.sorted_keys(role == "sum" and SUMS or FACTORS), ", ")
    )
  end
  rows, columns = check.whole("a tile's rows", rows, 1, 256), check.whole("a tile's columns", columns, 1, 256)
  local tile = setmetatable({ k = k, role = role, type = type_name, rows = rows, columns = columns, blocks = {} }, Tile)
  local depth = 2 * line_length(tile)
  local row_unit, column_unit = role == "b" and depth or 16, role == "a" and depth or 8
  if rows % row_unit ~= 0 or columns % column_unit ~= 0 then
    check.fail(
      'a "%s" tile of %s is a multiple of %d x %d, got %d x %d',
      role,
      type_name,
      row_unit,
      column_unit,
      rows,
      columns
    )
  end
  for i = 0, (role == "b" and columns or rows) // LINES - 1 do
    tile.blocks[i] = {}
  end
  return tile
end

---Visits the blocks, down the lines first.
---@param tile gpux.Tile
---@param visit fun(i: integer, j: integer)
local function each_block(tile, visit)
  for j = 0, (tile.role == "b" and tile.rows or tile.columns) // line_length(tile) - 1 do
    for i = 0, #tile.blocks do
      visit(i, j)
    end
  end
end

---@param writer gpux.Writer
---@param values gpux.Value[]
---@return string
local function braced(writer, values)
  return "{"
    .. table.concat(
      tables.map(values, function(value)
        return operand.text(writer, value, types.named(value.type))
      end),
      ", "
    )
    .. "}"
end

---A tile of sums, which is a variable: k:mma and tile:update change it.
---@param type_name "f32"|"i32"
---@param rows integer a multiple of 16
---@param columns integer a multiple of 8
---@param initial? gpux.Operand 0 unless given
---@return gpux.Tile
function K:sum_tile(type_name, rows, columns, initial)
  local tile = new_tile(self, "sum", type_name, rows, columns)
  each_block(tile, function(i, j)
    tile.blocks[i][j] = { self:var(type_name, initial), self:var(type_name, initial) }
  end)
  return tile
end

---@param sum gpux.Tile
---@param a gpux.Tile
---@param b gpux.Tile
local function check_product(sum, a, b)
  local are_bytes = a.type:find "8" and b.type:find "8"
  if a.rows ~= sum.rows or a.columns ~= b.rows or b.columns ~= sum.columns then
    check.fail(
      "k:mma cannot add %d x %d times %d x %d to %d x %d",
      a.rows,
      a.columns,
      b.rows,
      b.columns,
      sum.rows,
      sum.columns
    )
  elseif not (are_bytes or a.type == b.type) or sum.type ~= (are_bytes and "i32" or "f32") then
    check.fail(
      "k:mma cannot add %s times %s to %s; bytes sum to i32, and two factors of one other type to f32",
      a.type,
      b.type,
      sum.type
    )
  end
end

---sum = sum + a * b, on the tensor cores.
---@param sum gpux.Tile
---@param a gpux.Tile
---@param b gpux.Tile
function K:mma(sum, a, b)
  local writer = builder.writer(self)
  check_product(checked(sum, "sum"), checked(a, "a"), checked(b, "b"))
  local total = types.named(sum.type).ptx
  local opcode = ("mma.sync.aligned.m16n8k%d.row.col.%s.%s.%s.%s"):format(
    2 * line_length(a),
    total,
    FACTORS[a.type],
    FACTORS[b.type],
    total
  )
  writer:needs(80)
  for step = 0, #a.blocks[0], 2 do
    for i = 0, #a.blocks, 2 do
      local upper, lower = a.blocks[i], a.blocks[i + 1]
      local left = braced(writer, tables.join(upper[step], lower[step], upper[step + 1], lower[step + 1]))
      for j = 0, #b.blocks do
        local sums = braced(writer, tables.join(sum.blocks[i][j], sum.blocks[i + 1][j]))
        local right = braced(writer, tables.join(b.blocks[j][step], b.blocks[j][step + 1]))
        writer:emit("%s %s, %s, %s, %s", opcode, sums, left, right, sums)
      end
    end
  end
end

---Replaces each sum that the lane holds. `slot` counts the lane's rows from 1, as in reduce_rows.
---@param change fun(value: gpux.Value, slot: integer, row: gpux.Value, column: gpux.Value): gpux.Operand
function Tile:update(change)
  local lane = checked(self, "sum").k.lane
  local shape = debug.getinfo(check.type("tile:update", change, "function"), "u")
  each_block(self, function(i, j)
    for n, value in ipairs(self.blocks[i][j]) do
      if shape.nparams > 2 or shape.isvararg then
        value:set(change(value, i + 1, (lane >> 2 & 7) + i * LINES, (lane & 3) * 2 + (j * LINES + n - 1)))
      else -- the places would cost instructions
        value:set((change --[[@as function]])(value, i + 1))
      end
    end
  end)
end

---Combines the sums of each row, in no set order. A lane has a part in one row of every eight.
---@param combine fun(a: gpux.Value, b: gpux.Value): gpux.Value
---@return gpux.Value[] results by slot
function Tile:reduce_rows(combine)
  local k, results = checked(self, "sum").k, {}
  check.type("tile:reduce_rows", combine, "function")
  each_block(self, function(i, j)
    local pair = combine(table.unpack(self.blocks[i][j]))
    results[i + 1] = j == 0 and pair or combine(results[i + 1], pair)
  end)
  for distance = 1, 2 do
    for slot, value in ipairs(results) do
      results[slot] = combine(value, k:shuffle_xor(value, distance))
    end
  end
  return results
end

---Rounds f32 sums to an "a" tile for another product, without leaving the registers.
---@param type_name "f16"|"bf16"
---@return gpux.Tile
function Tile:to(type_name)
  if checked(self, "sum").type ~= "f32" or (type_name ~= "f16" and type_name ~= "bf16") then
    check.fail 'tile:to turns f32 sums into "f16" or "bf16"'
  end
  local writer, factor = builder.writer(self.k), new_tile(self.k, "a", type_name, self.rows, self.columns)
  writer:needs(80)
  each_block(self, function(i, j)
    local pair = { self.blocks[i][j][2], self.blocks[i][j][1] }
    factor.blocks[i][j] =
      { operand.instruction(writer, types.u32, ("cvt.rn.%sx2.f32"):format(type_name), types.f32, pair, true) }
  end)
  return factor
end

calls.guard(Tile, "tile:")

return {
  LINES = LINES,
  new = new_tile,
  checked = checked,
  line_length = line_length,
  each_block = each_block,
  braced = braced,
}
