-- Opens a page in headless Chromium, runs a script in it, and brings back what the script saw.
local dkjson = require "dkjson"
local files = require "gpux.base.files"
local helpers = require "helpers"
local luaunit = require "luaunit"

local browser = {}

local FLAGS = {
  "--headless",
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--no-proxy-server",
  "--host-resolver-rules='MAP * ~NOTFOUND'", -- so that neither it nor a faulty page reaches any host
  "--virtual-time-budget=10000", -- timers run before the document is dumped, and take no real time
  "--user-data-dir=browser-profile",
  "--dump-dom",
}

local function program()
  for _, name in ipairs { "chromium", "chromium-browser", "google-chrome" } do
    if helpers.shell("command -v " .. name) == 0 then
      return name
    end
  end
  return luaunit.skip "chromium is not installed"
end

---`script` is the body of an async JavaScript function of `page`, whose methods are in browser.js. Gives
---{ seen = what it returned, errors = { ... }, requests = { addresses outside the page } }.
function browser.observe(html, script)
  local driver = files.read(helpers.home .. "/tests/lua/browser.js")
  local _, head = assert(html:find('<meta charset="utf-8">', 1, true))
  local added = ("<script>{\n%s\nobserve(async (page) => {\n%s\n});\n}</script>"):format(driver, script)
  local path = helpers.write("page.html", html:sub(1, head) .. added .. html:sub(head + 1))
  local _, document, log = helpers.shell(table.concat({
    "rm -rf browser-profile && timeout 120",
    program(),
    table.concat(FLAGS, " "),
    '$([ "$(id -u)" != 0 ] || echo --no-sandbox)',
    files.shell_quote("file://" .. path),
  }, " "))
  local outcome = document:match "<html[^>]*>outcome%((.*)%)</html>"
  assert(outcome, "the script did not finish in the browser:\n" .. log)
  return (dkjson.decode((outcome:gsub("%%(%x%x)", function(hex)
    return string.char(tonumber(hex, 16))
  end))))
end

---What the script returned. The test fails if the page had an error or wanted anything outside itself.
function browser.visit(html, script)
  local outcome = browser.observe(html, script)
  luaunit.assertEquals(outcome.errors, {})
  luaunit.assertEquals(outcome.requests, {})
  return outcome.seen
end

return browser
