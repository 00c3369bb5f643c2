-- Writes Accel-Sim traces for the tests, in any version and packing.
local core = require "gpux.core"
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local tables = require "gpux.base.tables"

local traces = { SHARED = 0x7f5e00000000, LOCAL = 0x7f5ddd000000, GLOBAL = 0x7f5dc0000000 }

-- One SM, whose warps all start at once.
traces.arch = helpers.small:with { sms = 1, ["dispatch.warp_interval"] = 0 }

local function counted(registers)
  return (select(2, registers:gsub("%S+", "")) .. " " .. registers):gsub(" +$", "")
end

local function addresses(instruction)
  local at = instruction.at
  if type(at) == "number" then
    return ("1 0x%x %d"):format(at, instruction.stride or 4)
  end
  local words = { instruction.mode or 0 }
  for i, address in ipairs(at) do
    words[i + 1] = i > 1 and instruction.mode == 2 and address - at[i - 1] or ("0x%x"):format(address)
  end
  return table.concat(words, " ")
end

---An instruction is text such as "R1 = FADD R2 R3", or a table with that first and perhaps `pc`,
---`mask`, `imm` (a list), and `at` (a base, with `stride`, or a list, with `mode`) and `width`.
local function line_of(spec, instruction, pc)
  local spelled = instruction[1]:find "=" and instruction[1] or "= " .. instruction[1]
  local results, opcode, sources = spelled:match "^(.*)= (%S+) ?(.*)$"
  local version, imm = spec.version or 5, instruction.imm or {}
  local words =
    { ("%04x %08x"):format(pc, instruction.mask or 0xffffffff), (counted(results)), opcode, (counted(sources)) }
  words[#words + 1] = version == 6 and opcode:find "GMMA" and "1" or nil
  words[#words + 1] = instruction.at and (instruction.width or 4) .. " " .. addresses(instruction) or "0"
  words[#words + 1] = version == 6 and ("%d %d %s"):format(imm[1] or 0, imm[2] or 0, spec.values or "NoVal")
    or version > 3 and not spec.without_immediates and (imm[#imm] or 0)
    or nil
  return (spec.lineinfo and "17 " or "") .. table.concat(words, " ") .. " \n"
end

local function lines_of(spec, warp)
  local pc = -16
  return tables.map(warp, function(instruction)
    instruction = type(instruction) == "string" and { instruction } or instruction
    pc = instruction.pc or pc + 16
    return line_of(spec, instruction, pc)
  end)
end

local function header(spec)
  return table.concat({
    "-kernel name = void test<int, 2>(float*)",
    "-kernel id = 1",
    ("-grid dim = (%d,1,1)"):format(spec.grid or spec.blocks or 1),
    ("-block dim = (%d,1,1)"):format(spec.threads or 32 * #spec),
    "-shmem = " .. (spec.shmem or 0),
    "-nregs = " .. (spec.nregs or 32),
    "-binary version = 80",
    "-cuda stream id = 18446744073709551615",
    ("-shmem base_addr = 0x%016x"):format(traces.SHARED),
    ("-local mem base_addr = 0x%016x"):format(traces.LOCAL),
    "-nvbit version = 1.7",
    "-accelsim tracer version = " .. (spec.version or 5),
    (spec.version or 5) > 3 and "-enable lineinfo = " .. (spec.lineinfo and 1 or 0) or "",
    "\n#traces format = threadblock_x threadblock_y threadblock_z warpid_tb PC mask\n\n",
  }, "\n")
end

---A spec lists the warps of a block, each a list of instructions; `blocks` repeats the block.
function traces.text(spec)
  local warps, parts = {}, { header(spec) }
  for w, warp in ipairs(spec) do
    warps[w] = ("warp = %d\ninsts = %d\n%s\n"):format(w - 1, #warp, table.concat(lines_of(spec, warp)))
  end
  for block = 0, (spec.blocks or 1) - 1 do
    parts[#parts + 1] = ("#BEGIN_TB\n\nthread block = %d,0,0\n\n%s#END_TB\n\n"):format(block, table.concat(warps))
  end
  return table.concat(parts)
end

local function frame(text, dictionary)
  if not dictionary then
    return core.compress(text)
  end
  helpers.write("dictionary", dictionary)
  helpers.write("chunk", text)
  return (select(2, helpers.shell "zstd -q -c -D dictionary chunk"))
end

---`spec.dictionary` needs the zstd program. With `spec.skips_counts` the index points past a warp's counts.
function traces.tracez(spec)
  local per_chunk, dictionary = spec.per_chunk or 8, spec.dictionary or ""
  local bytes = header(spec) .. "\0" .. string.pack("=I4I4", #dictionary, per_chunk) .. dictionary
  local index = string.pack("=I4", spec.blocks or 1)
  for block = 0, (spec.blocks or 1) - 1 do
    index = index .. string.pack("=" .. ("I4"):rep(11), block, 0, 0, block, 0, 0, 0, 0, 0, 0, #spec)
    for _, warp in ipairs(spec) do
      local lines = lines_of(spec, warp)
      local counts = string.pack("=I4I4", #lines, (#lines + per_chunk - 1) // per_chunk)
      index = index .. counts .. string.pack("=I8", #bytes + (spec.skips_counts and #counts or 0))
      bytes = bytes .. counts
      for first = 1, #lines, per_chunk do
        local last = math.min(first + per_chunk - 1, #lines)
        bytes = bytes .. string.pack("=s4", frame(table.concat(lines, "", first, last), spec.dictionary))
        index = index .. string.pack("=I4", last - first + 1)
      end
    end
  end
  return bytes .. index .. string.pack("=I8", #bytes)
end

---Needs the xz program.
function traces.xz(text)
  helpers.write("plain", text)
  return (select(2, helpers.shell "xz -c -0 plain"))
end

---A list of `count` copies of the steps, and then an EXIT.
function traces.warp(count, ...)
  local warp, steps = {}, { ... }
  for _ = 1, count do
    table.move(steps, 1, #steps, #warp + 1, warp)
  end
  warp[#warp + 1] = "EXIT"
  return warp
end

---Runs a spec, or a file's content. The second result is what it warned of.
function traces.run(spec, settings, name)
  local path = helpers.write(name or "kernel-1.traceg", type(spec) == "table" and traces.text(spec) or spec)
  local r
  local _, warnings = helpers.capture(function()
    r = gpux.run(traces.arch:with(settings or {}), path)
  end)
  return r, warnings
end

---Makes a folder with a kernel for each spec, and gives its path.
function traces.folder(name, specs)
  files.make_folder(helpers.scratch .. "/" .. name)
  local list = "MemcpyHtoD,0x00007f5dc0000000,4096\n\n"
  for i, spec in ipairs(specs) do
    helpers.write(("%s/kernel-%d.traceg"):format(name, i), traces.text(spec))
    list = ("%skernel-%d.traceg\n"):format(list, i)
  end
  helpers.write(name .. "/kernelslist.g", list)
  return helpers.scratch .. "/" .. name
end

return traces
