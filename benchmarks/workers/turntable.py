"""Run inside Blender: plays an animation of the default cube in the viewport."""

import bpy

bpy.context.preferences.view.show_splash = False
cube = bpy.data.objects["Cube"]
cube.driver_add("rotation_euler", 2).driver.expression = "frame / 10"
bpy.app.timers.register(lambda: bpy.ops.screen.animation_play() and None, first_interval=1)
