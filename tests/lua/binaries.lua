-- Makes small CUDA binaries and recordings byte by byte, for the tests and the fuzzers.
local core = require "gpux.core"

local binaries = {}

---An image of a fat binary; `size` is that of a compressed payload once it is unpacked, and `options` are for ptxas.
function binaries.image(kind, target, payload, flags, size, options)
  local padded = payload .. ("\0"):rep(8 - #payload % 8)
  local more = options and ("<I4I4"):pack(72, #options) .. options or ""
  local packed, options_at = size and #payload or 0, options and 64 or 0
  local fields = { kind, 0x101, 64 + #more, #padded, packed, options_at, 0, target, 0, flags or 0, 0, size or 0 }
  return ("<I2I2I4I8I4I4I4I4I8I8I8I8"):pack(table.unpack(fields)) .. more .. padded
end

function binaries.fat(...)
  local images = table.concat { ... }
  return ("<I4I2I2I8"):pack(0xBA55ED50, 1, 16, #images) .. images
end

---An ELF file whose first real section is `strings`. Each of the others has a type, and may have a name (as an
---offset in the strings), bytes, and a size other than theirs.
function binaries.elf(strings, sections)
  local headers, body = { ("\0"):rep(64) }, ""
  for i, section in ipairs { { type = 3, bytes = strings }, table.unpack(sections) } do
    local bytes = section.bytes or ""
    local place = ("<i8i8I4"):pack(64 + #body, section.size or #bytes, 1)
    headers[i + 1] = ("<I4I4c16c40"):pack(section.name or 0, section.type, "", place)
    body = body .. bytes .. ("\0"):rep(-#bytes % 8)
  end
  return ("<c40i8c10I2I2I2"):pack("\127ELF\2\1\1", 64 + #body, "", 64, #headers, 1) .. body .. table.concat(headers)
end

---Machine code with ptxas's note of its options.
function binaries.cubin(options, other_bytes)
  local sections = { { type = 1, bytes = other_bytes }, { type = 7, name = 1, bytes = "ptxas\0" .. options .. "\0" } }
  return binaries.elf("\0.note.nv.tkinfo\0", sections)
end

---A program that needs the library and calls the function.
function binaries.program(library, call)
  local strings = ("\0.nvFatBinSegment\0%s\0%s\0"):format(library, call)
  return binaries.elf(strings, {
    { type = 1, name = 1 },
    { type = 6, bytes = ("<i8i8"):pack(1, 18) },
    { type = 11, bytes = ("<I4BBI2i8i8"):pack(19 + #library, 0x12, 0, 0, 0, 0) },
  })
end

---A recording with sound hashes. Each frame is its commands' bytes, or else { packed bytes, stated size }.
function binaries.recording(frames)
  local pieces, hash = { "\x89gpux recording\n\1\0\0\0" }, ""
  for i = 1, #frames + 1 do
    local frame = frames[i] or { "", 0 }
    local packed, size = table.unpack(type(frame) == "table" and frame or { core.compress(frame), #frame })
    local sizes = ("<i8i8"):pack(size, #packed)
    hash = core.hash(hash .. sizes .. core.hash(packed))
    pieces[i + 1] = hash .. sizes .. packed
  end
  return table.concat(pieces)
end

return binaries
