/* Running code in the debuggee: the parts of an ms_control that need no breakpoint. */
#include "plugin/lldb/control.h"
#include "plugin/lldb/target.h"

namespace memsnap
{
namespace
{

constexpr uint32_t ALONE_MICROSECONDS = 3000000;

std::string format_call(uint64_t function, const uint64_t *arguments, size_t count)
{
    std::string types;
    std::string values;
    for (size_t i = 0; i < count; i++) {
        types += i ? ", unsigned long" : "unsigned long";
        values += (i ? ", " : "") + std::to_string(arguments[i]) + "UL";
    }
    return "((unsigned long (*)(" + types + "))" + std::to_string(function) + "UL)(" + values + ")";
}

} // namespace

ms_error *write_register(ms_target *target, const char *name, uint64_t value)
{
    return guarded([&]() -> ms_error * {
        lldb::SBFrame frame = Target::of(target).sb_thread.GetFrameAtIndex(0);
        bool done =
            strcmp(name, "pc") == 0
                ? frame.SetPC(value)
                : frame.FindRegister(name).SetValueFromCString(std::to_string(value).c_str());
        return done ? nullptr : ms_fail("LLDB cannot write register %s", name);
    });
}

uint64_t find_function(ms_target *target, const char *name)
{
    lldb::SBTarget &sb_target = Target::of(target).sb_target;
    lldb::SBSymbolContextList found = sb_target.FindSymbols(name, lldb::eSymbolTypeCode);
    uint64_t best = 0;
    for (uint32_t i = 0; i < found.GetSize(); i++) {
        lldb::SBSymbol symbol = found.GetContextAtIndex(i).GetSymbol();
        uint64_t address = symbol.GetStartAddress().GetLoadAddress(sb_target);
        if (address == LLDB_INVALID_ADDRESS)
            continue;
        if (symbol.IsExternal())
            return address;
        best = best ? best : address;
    }
    return best;
}

ms_error *call_function(ms_target *target, ms_other_threads others, uint64_t function,
                        const uint64_t *arguments, size_t count, uint64_t *result)
{
    return guarded([&]() -> ms_error * {
        lldb::SBExpressionOptions options;
        options.SetLanguage(lldb::eLanguageTypeC_plus_plus);
        options.SetIgnoreBreakpoints(true);
        options.SetStopOthers(others != MS_OTHERS_RUN);
        options.SetTryAllThreads(others == MS_OTHERS_RUN_IF_NEEDED);
        if (others == MS_OTHERS_RUN_IF_NEEDED)
            options.SetOneThreadTimeoutInMicroSeconds(ALONE_MICROSECONDS);
        options.SetTimeoutInMicroSeconds(0);
        options.SetTrapExceptions(false);
        options.SetSuppressPersistentResult(true);
        lldb::SBValue value = Target::of(target).sb_thread.GetFrameAtIndex(0).EvaluateExpression(
            format_call(function, arguments, count).c_str(), options);
        lldb::SBError error = value.GetError();
        if (error.Fail())
            return ms_fail("a call in the program failed: %s",
                           error.GetCString() ? error.GetCString() : "LLDB gave no reason");
        *result = value.GetValueAsUnsigned();
        return nullptr;
    });
}

} // namespace memsnap
