// Fibers that suspend while they have an exception. See scenarios.c.
#include <exception>

struct fiber;
using suspend_function = void(fiber *);

extern "C" bool has_no_exception()
{
    return !std::current_exception() && std::uncaught_exceptions() == 0;
}

extern "C" bool suspend_in_catch(suspend_function *suspend, fiber *self, int value)
{
    bool began_clean = has_no_exception();
    try {
        try {
            throw value;
        } catch (int) {
            suspend(self);
            throw;
        }
    } catch (int caught) {
        return began_clean && caught == value;
    }
}

extern "C" bool suspend_in_unwinding(suspend_function *suspend, fiber *self, int value)
{
    struct guard {
        suspend_function *suspend;
        fiber *self;
        int &uncaught;
        ~guard()
        {
            suspend(self);
            uncaught = std::uncaught_exceptions();
        }
    };
    int uncaught = 0;
    try {
        guard suspends{suspend, self, uncaught};
        throw value;
    } catch (int caught) {
        return uncaught == 1 && caught == value;
    }
}
