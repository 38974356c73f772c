/* Stops where Lua's collector has freed some of the strings that dead tables still point at. */
#include <lua5.4/lauxlib.h>
#include <lua5.4/lua.h>
#include <lua5.4/lualib.h>

#include "../fixture.h"

/* The collector frees the newest objects first. */
static const char script[] = "local all = {}\n"
                             "for i = 1, 3000 do all[i] = {} end\n"
                             "for i = 1, 3000 do all[i].name = 'name ' .. i end\n"
                             "collectgarbage()\n"
                             "local full = collectgarbage('count')\n"
                             "all = nil\n"
                             "repeat\n"
                             "  local garbage = string.rep('y', 300)\n"
                             "until collectgarbage('count') < full - 40\n";

int main(void)
{
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    lua_gc(L, LUA_GCINC, 120, 4, 6);
    if (luaL_dostring(L, script))
        return 1;
    lua_close(L); // HALF_SWEPT
    return 0;
}
