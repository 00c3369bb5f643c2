-- The statements of random_ptx.lua. One that gives false does not suit its place.
--
-- A statement's `scope` says how far control flow may vary there (`level`), which lanes are sure to run it together
-- (`mask`, if that is known), and where it may branch out to (`exits`). It assigns only to variables that may vary as
-- much. Each thread stores to its own places, but for atomics that commute, and reads others' only between barriers.
local Routine = require "random_ptx_values"
local tables = require "gpux.base.tables"

local BLOCK, WARP, THREAD = Routine.BLOCK, Routine.WARP, Routine.THREAD

-- A thread's row of the output begins with OWN_BYTES that it loads and stores, a word for atomics and its checksum.
local OWN_BYTES, CELL, CHECKSUM, FIRST_RESULT = 32, 32, 36, 40

local THREADS, ROW_WORDS = 96, 128

local statements = {}

local function block(r, scope, most)
  for _ = 0, r.random(most) do
    r.budget = r.budget - 1
    local name = r:pick(r.budget > 0 and scope.depth < 4 and r.kinds or { "assign" })
    if statements[name](r, scope) == false then
      statements.assign(r, scope)
    end
  end
end

local function inner(scope, changes)
  return tables.merge(scope, tables.merge({ depth = scope.depth + 1 }, changes))
end

local function level_within(r, scope)
  return math.max(scope.level, r:pick { BLOCK, WARP, THREAD, THREAD })
end

local function any_type(r)
  local at = r.random(#r.types) + 1
  return r.types:sub(at, at)
end

-- A result with a word of its own shows where two outputs part.
local function observe(r, word)
  if r.results and r.results < 4 * ROW_WORDS and r:one_in(2) then
    r:emit("st.global.u32 [%%row+%d], %s;", r.results, word)
    r.results = r.results + 4
  else
    r:emit("mad.lo.u32 %%sum, %%sum, 69069, %s;", word)
  end
end

local function keep(r, scope, level, value)
  observe(r, value)
  r:assign("r", r:variable("r", math.max(level, scope.level)), value)
end

function statements.assign(r, scope)
  local type, level = any_type(r), level_within(r, scope)
  local value, variable = r:value(type, scope, level, 1 + r.random(3)), r:variable(type, level)
  r:assign(type, variable, value, r:one_in(6) and "@" .. r:value("p", scope, level, 0) .. " " or nil)
  if not r:one_in(4) then
    observe(r, r:word_of(type, variable))
  end
end

-- The scope of code that only some lanes run. Its mask costs a vote, and holds only if no lane leaves.
local function narrowed(r, scope, level, mask_form)
  if level < THREAD then
    return inner(scope, { level = level, exits = level == scope.level and scope.exits or {} })
  elseif scope.mask and r.has_collectives and not r:one_in(3) then
    return inner(
      scope,
      { level = level, exits = {}, mask = r:apply(mask_form:gsub("MASK", { MASK = scope.mask }), "r") }
    )
  end
  return inner(
    scope,
    { level = level, exits = level == scope.level and not scope.mask and scope.exits or {}, mask = false }
  )
end

local function when(r, scope, level, condition, body, has_else)
  local other, done = r:label(), r:label()
  local taken = narrowed(r, scope, level, ("vote.sync.ballot.b32 $=, %s, MASK;"):format(condition))
  local skipped = has_else and narrowed(r, scope, level, ("vote.sync.ballot.b32 $=, !%s, MASK;"):format(condition))
  r:emit("@!%s bra %s;", condition, other)
  body(r, taken, 3)
  r:emit("bra %s; %s:", done, other)
  if skipped then
    body(r, skipped, 3)
  end
  r:emit("%s:", done)
end

function statements.branch(r, scope)
  local level = level_within(r, scope)
  when(r, scope, level, r:value("p", scope, level, r.random(2)), block, r:one_in(2))
end

function statements.switch(r, scope)
  local level, labels, list, done = level_within(r, scope), {}, r:label(), r:label()
  for i = 1, 3 + r.random(4) do
    labels[i] = r:label()
  end
  local index = r:apply(("rem.u32 $=, $r, %d;"):format(#labels), "r", scope, level, 0)
  local case = narrowed(r, scope, level, ("match.any.sync.b32 $=, %s, MASK;"):format(index))
  r:emit("%s: .branchtargets %s; brx.idx %s, %s;", list, table.concat(labels, ", "), index, list)
  for _, label in ipairs(labels) do
    r:emit("%s:", label)
    block(r, case, 1)
    r:emit((case.level == THREAD and case.mask or not r:one_in(4)) and "bra %s;" or "", done)
  end
  r:emit("%s:", done)
end

-- Some begin in the middle, so that the loop has two entries.
function statements.loop(r, scope)
  local level, head, middle, done = level_within(r, scope), r:label(), r:label(), r:label()
  local left = r:apply("<mov.b32 $=, #6|and.b32 $=, $r, 3|and.b32 $=, $r, 7>;", "r", scope, level, 0)
  local body = narrowed(r, scope, level, "mov.b32 $=, MASK;")
  local is_masked = level == THREAD and body.mask
  body.counters = tables.merge(scope.counters, { [level] = left })
  body.exits = is_masked and {} or tables.join(body.exits, { head, done })
  if not is_masked and r:one_in(6) then
    r:emit("@%s bra %s;", r:value("p", scope, level, 0), middle)
  end
  r:emit("%s: %s", head, r:one_in(2) and '.pragma "nounroll";' or "")
  local goes_on = r:apply(("setp.gt.s32 $=, %s, 0;"):format(left), "p")
  if is_masked then
    r:emit("vote.sync.ballot.b32 %s, %s, %s;", body.mask, goes_on, body.mask)
  end
  r:emit("@!%s bra %s; sub.s32 %s, %s, 1;", goes_on, done, left, left)
  block(r, body, 2)
  r:emit("%s:", middle)
  block(r, body, 2)
  r:emit("bra %s; %s:", head, done)
end

function statements.leave(r, scope)
  if #scope.exits == 0 then
    return false
  end
  r:emit("@%s bra %s;", r:value("p", scope, scope.level, 0), r:pick(scope.exits))
end

-- Gives a state space, as a suffix, and an address in the thread's own bytes there.
local function own_place(r, scope, size, spaces)
  local space = r:choose(spaces)
  local base = space == "" and r:apply("selp.b64 $=, %pointer, <%row|%generic_tile>, $p;", "d", scope, THREAD, -1)
    or ({ [".global"] = "%row", [".shared"] = "%tile", [".local"] = "%frame" })[space:match "%.%l+$"]
  if r:one_in(3) then
    return space, ("[%s+%d]"):format(base, size * r.random(OWN_BYTES // size))
  end
  local form = ("and.b32 t, $r, %d; mad.wide.u32 $=, t, %d, %s;"):format(OWN_BYTES // size - 1, size, base)
  return space, "[" .. r:apply(form, "d", scope, r.random(3), 0) .. "]"
end

local ANY_SPACE = "<.global|.shared|.local|.local|||.volatile.global|.volatile.shared>"

local ACCESSES = {
  { 1, "st@.u8 @, $r;", "ld@.<s8|u8> $=, @;" },
  { 2, "st@.u16 @, $h;", "ld@.<s16|u16> $=, @;" },
  { 4, "st@.<u32 @, $r|v2.u16 @, {$h, $h}>;", "ld@.u32 $=, @;" },
  { 8, "st@.u64 @, $d;", "ld@.v2.u32 {t, u}, @; sub.u32 $=, t, u;" },
  {
    16,
    "st@.v4.u32 @, {$r, $r, $r, $r};",
    "ld@.v2.u64 {T, U}, @; sub.u64 T, T, U; mov.b64 {t, u}, T; xor.b32 $=, t, u;",
  },
}

local function access(r, scope, form, space, address)
  return r:apply(r:choose(form):gsub("@", space, 1):gsub("@", { ["@"] = address }), "r", scope, THREAD, 0)
end

function statements.memory(r, scope)
  local size, store, load = table.unpack(r:pick(ACCESSES))
  if r:one_in(2) then
    access(r, scope, store, own_place(r, scope, size, ANY_SPACE))
  else
    keep(r, scope, THREAD, access(r, scope, load, own_place(r, scope, size, ANY_SPACE)))
  end
end

local OWN_ATOMICS = {
  { 4, "atom@.<add.u32|min.s32|max.u32|inc.u32|dec.u32|and.b32|or.b32|xor.b32|exch.b32> $=, @, $r;" },
  { 4, "atom@.cas.b32 $=, @, $r, $r;" },
  { 8, "atom@.<add.u64|min.s64|max.u64|xor.b64|exch.b64> T, @, $d; cvt.u32.u64 $=, T;" },
}
local COMMUTING = { "add.u32", "min.s32", "max.u32", "or.b32", "xor.b32" }

-- The n-th operation that commutes has the n-th thread's cell.
function statements.atomic(r, scope)
  if r:one_in(2) then
    local size, form = table.unpack(r:pick(OWN_ATOMICS))
    return keep(r, scope, THREAD, access(r, scope, form, own_place(r, scope, size, "<.global|.shared>")))
  end
  local n, value = r.random(#COMMUTING), r:value("r", scope, r.random(3), 0)
  local space, address = ".shared", ("[cells+%d]"):format(4 * n)
  if r:one_in(2) then
    space, address = ".global", ("[%%output+%d]"):format(4 * ROW_WORDS * n + CELL)
  end
  r:emit(r:one_in(2) and "red%s.%s %s, %s;" or "atom%s.%s t, %s, %s;", space, COMMUTING[n + 1], address, value)
end

function statements.barrier(r, scope)
  if scope.level > BLOCK then
    return false
  end
  local form =
    "<bar.sync 0; mov.b32 $=, 0|bar.red.popc.u32 $=, #15, $p|bar.red.or.pred q, 0, $p; selp.b32 $=, 1, 0, q>;"
  keep(r, scope, BLOCK, r:apply(form, "r", scope, THREAD, 0))
  form = ("rem.u32 t, $r, %d; mov.u32 u, tiles; mad.lo.u32 t, t, 4, u; ld.shared.u32 t, [t];"):format(
    THREADS * OWN_BYTES // 4
  )
  form = form .. " ld.shared.u32 u, [cells+4*#4]; add.u32 $=, t, u; <bar.sync 0|barrier.sync 1>;"
  local level = r.random(3)
  keep(r, scope, level, r:apply(form, "r", scope, level, 0))
end

-- Each with how far its result varies when the whole warp takes part.
local COLLECTIVES = {
  { WARP, "vote.sync.ballot.b32 $=, $p, MASK;" },
  { WARP, "vote.sync.<all|any|uni>.pred q, $p, MASK; selp.b32 $=, 7, 2, q;" },
  { WARP, "bfind.u32 t, MASK; shfl.sync.idx.b32 $=, $r, t, 31, MASK;" },
  { WARP, "and.b32 t, $r, 1; match.all.sync.b32 $=, t, MASK;" },
  { WARP, "redux.sync.<add.s32|min.s32|max.u32|and.b32|or.b32|xor.b32> $=, $r, MASK;", target = 80 },
  { THREAD, "and.b64 T, $d, 0x100000003; match.any.sync.b64 $=, T, MASK;" },
  { THREAD, "bar.warp.sync MASK; mov.b32 $=, $r;" },
  {
    THREAD,
    "and.b32 t, $r, 31; bfe.u32 u, MASK, t, 1; setp.ne.u32 q, u, 0; mov.u32 u, %laneid; selp.b32 t, t, u, q;"
      .. " shfl.sync.idx.b32 $=, $r, t, 31, MASK;",
  },
  { THREAD, "and.b32 t, $n, 31; shfl.sync.<down|bfly|idx>.b32 $=, $r, t, <31|0x181f>, MASK;", is_whole = true },
  { THREAD, "shfl.sync.up.b32 $=, $r, #31, <0|0x1000>, MASK;", is_whole = true },
}

function statements.collective(r, scope)
  local chosen = r:pick(COLLECTIVES)
  if not scope.mask or (chosen.target or 0) > r.target or chosen.is_whole and scope.level == THREAD then
    return false
  end
  keep(r, scope, chosen[1], r:apply(chosen[2]:gsub("MASK", { MASK = scope.mask }), "r", scope, THREAD, 0))
end

local PARAMETERS = "(.param .b64 input, .param .b64 output, .param .b64 argument64, .param .b32 argument32,"
  .. " .param .b16 argument16%s)"
local SIGNATURE = "(.param .b32 result) %s"
  .. PARAMETERS:format ", .param .b64 pointer, .param .b32 mask, .param .b32 depth"

local function call(r, scope, callee, depth, prototype)
  local arguments = {
    "64 %input",
    "64 %output",
    "64 " .. r:value("d", scope, THREAD, 0),
    "32 " .. r:value("r", scope, THREAD, 0),
    "16 " .. r:value("h", scope, THREAD, 0),
    "64 " .. r:choose "<%pointer|%generic_frame|%generic_tile>",
    "32 " .. (scope.mask or r:apply("mov.b32 $=, %lanemask_eq;", "r")),
    "32 " .. depth,
  }
  local result = r:register "r"
  r:emit("{ .param .b32 back; prototype: .callprototype %s;", SIGNATURE:format "_")
  for i, argument in ipairs(arguments) do
    local bits, name = argument:match "(%d+) (.*)"
    r:emit(".param .b%s a%d; st.param.b%s [a%d], %s;", bits, i, bits, i, name)
  end
  r:emit("call (back), %s, (a1, a2, a3, a4, a5, a6, a7, a8)%s;", callee, prototype or "")
  r:emit("ld.param.b32 %s, [back]; }", result)
  keep(r, scope, THREAD, result)
end

function statements.call(r, scope)
  if #r.callees == 0 then
    return false
  elseif not r.has_pointers or r:one_in(2) then
    return call(r, scope, r:pick(r.callees), r:apply("and.b32 $=, $r, 1;", "r", scope, r.random(3), 0))
  end
  local form = ("mov.u64 T, %s; mov.u64 U, %s; selp.b64 $=, T, U, $p;"):format(r:pick(r.callees), r:pick(r.callees))
  local callee = r:apply(form, "d", scope, r.random(3), 0)
  call(r, narrowed(r, scope, THREAD, ("match.any.sync.b64 $=, %s, MASK;"):format(callee)), callee, "1", ", prototype")
end

return {
  THREADS = THREADS,
  ROW_WORDS = ROW_WORDS,
  OWN_BYTES = OWN_BYTES,
  CHECKSUM = CHECKSUM,
  FIRST_RESULT = FIRST_RESULT,
  PARAMETERS = PARAMETERS,
  SIGNATURE = SIGNATURE,
  statements = statements,
  block = block,
  when = when,
  call = call,
  observe = observe,
}
