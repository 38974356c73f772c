/* A piece of ordinary work for Debian's liblua: tables, strings, closures and a coroutine. */
#include <lua5.4/lauxlib.h>
#include <lua5.4/lua.h>
#include <lua5.4/lualib.h>

static const char setup[] = "words, counts = {}, {}\n"
                            "for i = 1, 40 do words[i] = 'w' .. i % 13; counts[words[i]] = 0 end\n"
                            "local total = 0\n"
                            "function add(n) total = total + n end\n"
                            "ticker = coroutine.wrap(function()\n"
                            "  while true do add(1); coroutine.yield() end\n"
                            "end)\n"
                            "ticker()\n"
                            "function work()\n"
                            "  for _, w in ipairs(words) do counts[w] = counts[w] + 1 end\n"
                            "  table.sort(words); ticker()\n"
                            "  line = table.concat(words, ' '):upper()\n"
                            "end\n";

int main(void)
{
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    luaL_dostring(L, setup);
    lua_getglobal(L, "work");
    lua_call(L, 0, 0); // BEFORE
    lua_close(L);      // AFTER
    return 0;
}
