-- What the command line tells the library, and what the library tells it back.
return {
  ---Worker processes for a sweep; nil for one a core.
  ---@type integer?
  jobs = nil,

  ---The folder that holds the studies.
  out = "results",

  ---Points that failed, in any sweep so far. They make the exit status 1.
  failed_points = 0,
}
