// Photos and video files through clfilesrc.
