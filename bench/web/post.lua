-- wrk -s post.lua URL [-- REQUEST [ANSWER]]
-- Posts REQUEST, or else gets, and compares every body with ANSWER. Its last line holds the responses,
-- the seconds, the bytes read, the right answers, and the errors of sockets and of status.

local threads = {}
right = 0

function setup(thread)
    table.insert(threads, thread)
end

function init(arguments)
    if not arguments[1] then
        return
    end
    wrk.method = "POST"
    wrk.headers["Content-Type"] = "application/json"
    wrk.body = arguments[1]
    local answer = arguments[2]
    if answer then
        function response(status, _, body)
            if status == 200 and body == answer then
                right = right + 1
            end
        end
    end
end

function done(summary)
    local all_right, errors = 0, 0
    for _, thread in ipairs(threads) do
        all_right = all_right + thread:get("right")
    end
    for _, count in pairs(summary.errors) do
        errors = errors + count
    end
    print(summary.requests, summary.duration / 1e6, summary.bytes, all_right, errors)
end
