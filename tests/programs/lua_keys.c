/* Stores under keys that are easily taken for each other, through Debian's liblua. */
#include <lua5.4/lauxlib.h>
#include <lua5.4/lua.h>

int main(void)
{
    lua_State *L = luaL_newstate();
    luaL_dostring(L, "t = {200, ['1'] = 100, [1.5] = 1, [true] = 3, ['true'] = 5, x = 10}");
    luaL_loadstring(L, "t['1'], t[1.5], t[true], t['true'], t.x = 101, 2, 4, 6, 10.0");
    lua_call(L, 0, 0); // BEFORE
    lua_close(L);      // AFTER
    return 0;
}
