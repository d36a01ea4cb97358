-- The rest of version 2.

-- A span in which the camera had moved was read, but its marks were not where they had been drawn.
ALTER TABLE watched ADD COLUMN is_moved INTEGER NOT NULL DEFAULT 0;
