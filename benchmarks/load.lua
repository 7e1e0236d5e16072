-- For wrk: takes a file, a key and a media type after `--`, posts the file, and prints the result as JSON.
function init(arguments)
  wrk.method = "POST"
  wrk.body = io.open(arguments[1], "rb"):read("*a")
  wrk.headers["Content-Type"] = arguments[3]
  wrk.headers["Accept"] = arguments[3]
  wrk.headers["Authorization"] = "Bearer " .. arguments[2]
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"rate": %f, "median_ms": %f, "p99_ms": %f, "failures": %d}',
    summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
